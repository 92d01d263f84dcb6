"""PDF and DOCX writers, and rasterization of PDF pages."""
