"""What a worker job runs: `dask worker`, listening only on the network that has the driver."""

import sys

from distributed.cli import dask_worker
from distributed.comm import get_address_host, unparse_host_port
from distributed.utils import get_ip


def main(scheduler: str, *options: str) -> None:
    if "--interface" not in options:  # with neither option, Dask listens on every interface
        options += "--host", unparse_host_port(get_ip(get_address_host(scheduler)))
    dask_worker.main([scheduler, *options])


if __name__ == "__main__":
    main(*sys.argv[1:])
