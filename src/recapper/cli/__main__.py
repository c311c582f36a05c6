from recapper.cli import main

main()
