"""Page preprocessing and ink detection."""
