"""What was checked in production: the review queue, the archive and the monitor."""
