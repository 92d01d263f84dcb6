"""The report's document model, builder, sections, and PDF and DOCX writers."""
