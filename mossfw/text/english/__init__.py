"""The grammar of English dates, times and counts. `mossfw.text.phrases` is its interface."""
