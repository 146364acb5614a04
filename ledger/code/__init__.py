"""What source code defines, and how an edit changed it. Text in, values out: no I/O."""
