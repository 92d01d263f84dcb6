"""Fields of a filled form: detection, labels, transfer to other copies, and storage."""
