"""Importing PyTorch modules: record a run, translate it, fold it, write it and compare."""

from archspec.runtime.importer.importing import Imported, InputShapes, import_module

__all__ = ["Imported", "InputShapes", "import_module"]
