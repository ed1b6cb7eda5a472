from hpd_workflow.cli import main

main()
