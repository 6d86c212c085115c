import runpy

runpy.run_module("benchmarks.markup", run_name="__main__", alter_sys=True)
