#!/usr/bin/env python
from memeval_site.cli import main

if __name__ == "__main__":
    main()
