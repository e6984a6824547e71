from halfbeat.cli.main import main

main()
