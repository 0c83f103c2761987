from selfcheck.cli.main import main

main()
