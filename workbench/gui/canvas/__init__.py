"""The zoomable page canvas, its overlays and its mouse tools."""
