"""Files in and out: tables, networks, stage files, images and atomic output."""
