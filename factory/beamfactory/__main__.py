from beamfactory.cli import main

main(prog_name="beamfactory")
