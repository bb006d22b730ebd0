"""A home, or one profile, as a ZIP in open formats. See docs/reference/formats.md."""

from cloison.admin.archive.exporter import export, export_to
from cloison.admin.archive.import_profile import Imported, add_profile
from cloison.admin.archive.manifest import ArchiveManifest
from cloison.admin.archive.restore import import_file

__all__ = ["ArchiveManifest", "Imported", "add_profile", "export", "export_to", "import_file"]
