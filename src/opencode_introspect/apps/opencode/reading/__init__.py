"""Turn raw records into the model: merge the copies, then read each generation's shapes."""
