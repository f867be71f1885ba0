"""Tables as files that a spreadsheet opens."""

import codecs
import io
from urllib.parse import quote

import pandas as pd
from fastapi import Response

from service.context import Context
from service.presentation import spreadsheet


def csv_download(context: Context, table: pd.DataFrame, title: str) -> Response:
    file = io.BytesIO()
    file.write(codecs.BOM_UTF8)  # without it, Excel garbles accents
    spreadsheet.write_csv(table, file)
    name = quote(f"{'simulated ' if context.demo else ''}{title}.csv", safe="")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
    return Response(file.getvalue(), headers=headers, media_type="text/csv")
