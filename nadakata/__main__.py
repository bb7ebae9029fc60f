from nadakata.cli.main import main

main()
