import runpy

runpy.run_module("generators.mirror", run_name="__main__", alter_sys=True)
