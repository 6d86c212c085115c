import runpy

runpy.run_module("benchmarks.cases", run_name="__main__", alter_sys=True)
