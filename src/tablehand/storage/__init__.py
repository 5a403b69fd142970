"""What commands keep on disk: atomic files, output folders, stored documents and fingerprints."""
