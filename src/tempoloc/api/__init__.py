"""The verbs, one to a module. They return objects, and log to the `tempoloc` logger."""
