"""Names of parameters. A study's plan uses them, so no numerical library is imported."""


def correlation_name(s: int, t: int) -> str:
    """Of waves counted from 0: rho12; and rho1_10, where rho110 could be misread."""
    return f"rho{s + 1}{'_' if t >= 9 else ''}{t + 1}"
