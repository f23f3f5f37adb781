"""Traces of gpuinject as DataFrames, Parquet files and notebook pages. gpuanalyze does all the analysis.

trace = gpuinject.open("trace.db")
trace.table("kernels", range="step")
trace.sql("SELECT name, duration_ns FROM kernels")
"""

from gpuinject._analyzer import AnalyzerError, TraceWarning, analyzer_path, library_path
from gpuinject._capture import capture
from gpuinject._report import Page, Report
from gpuinject._trace import Trace, open

__all__ = [
    "AnalyzerError",
    "Page",
    "Report",
    "Trace",
    "TraceWarning",
    "analyzer_path",
    "capture",
    "library_path",
    "open",
]
