import runpy

runpy.run_module("benchmarks.ingest", run_name="__main__", alter_sys=True)
