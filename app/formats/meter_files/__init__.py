"""Files of meter readings, as SCADA systems, historians and portals export them."""

from app.formats.meter_files.meter_file import MAX_LISTED, MeterFile
from app.formats.meter_files.options import FileOptions

__all__ = ["MAX_LISTED", "FileOptions", "MeterFile"]
