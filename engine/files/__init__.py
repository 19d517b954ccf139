"""Files in and out: reading text and documents within limits, and writing a file safely."""
