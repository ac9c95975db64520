"""Makes each job of a study save its figures as descriptions, if this folder is on its PYTHONPATH."""

import sys
from importlib.machinery import PathFinder


class WhenFiguresLoad:
    """Waits until a job imports matplotlib, since most jobs never do."""

    @staticmethod
    def find_spec(name, path, target=None):
        if name != "matplotlib.figure":
            return None
        spec = PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def load_and_patch(module):
            from quoted.drawings import save_description

            load(module)
            module.Figure.savefig = save_description

        spec.loader.exec_module = load_and_patch
        return spec


sys.meta_path.insert(0, WhenFiguresLoad)
