from cloison.cli import main

main()
