from tempoloc.cli import main

main()
