"""Cost and tokens: by period, project, model or tool, and within one session."""
