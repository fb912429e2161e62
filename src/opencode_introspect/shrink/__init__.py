"""`ocin shrink`: show where an app's disk space goes, and give back what the app does not need."""
