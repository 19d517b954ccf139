from trisect.engine.cli import main

main()
