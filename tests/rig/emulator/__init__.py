"""moto, changed so that it runs real `bootstrap` binaries and holds them to their roles."""
