import runpy

runpy.run_module("generators.dump", run_name="__main__", alter_sys=True)
