from eightstep.cli import main

main()
