"""A report's tables as spreadsheets: CSV, and a workbook with the evidence for each cell."""
