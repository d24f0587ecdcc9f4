"""Offers the progress display of the `breastcad` command to Snakemake, as a logger."""

import logging
from collections.abc import Callable

from snakemake_interface_logger_plugins.base import LogHandlerBase

listeners: list[Callable[[logging.LogRecord], None]] = []
"""Each is given every record. The command adds its display here for the length of a run."""


class LogHandler(LogHandlerBase):  # type: ignore[misc]
    """It stands in for Snakemake's own output on the terminal."""

    writes_to_stream = has_filter = has_formatter = True
    writes_to_file = needs_rulegraph = False

    def emit(self, record: logging.LogRecord) -> None:
        for listener in listeners:
            listener(record)
