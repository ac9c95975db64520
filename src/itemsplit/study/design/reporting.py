"""The keys of a config that say what is made of the fits. Changing one fits nothing."""

from typing import Annotated

from itemsplit.study.design.checked import Checked, Text


class Reporting(Checked):
    title: Annotated[str, Text] | None = None
