"""From the bytes of a file to its rows.

Each format gives a :class:`~nearkin.tables.formats.source.Source`: named columns, and rows in
parts of a few megabytes. Text passes through four steps, one a module::

    stream   bytes, unzipped and decoded, in runs of whole lines
    survey   the separator, and where the table starts, from the first rows
    records  checks that every row has the same cells, and numbers the lines
    text     hands the checked rows to Polars
"""
