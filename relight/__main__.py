from relight.entry import main

main()
