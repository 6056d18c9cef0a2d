from mossfw.cli import main

main()
