import sys

from tests.simulations.terms import MODULES, judging, table

if __name__ == "__main__":
    judging.Row.verbose = True
    print(table(sys.argv[1:] or MODULES))
