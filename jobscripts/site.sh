# shellcheck shell=bash
# The settings of your cluster. setup.sh, submit.sh and every batch job source this file, or else the one that
# LIGHTCONE_SITE names. See docs/slurm.md.

# Whom to bill, and where to queue. Options on the command line override these.
# export SBATCH_ACCOUNT=my-project
# export SBATCH_PARTITION=compute
# export SBATCH_QOS=normal

# What the program is built with, and so has to run with.
# module load gcc openmpi boost hdf5 python

# What starts the ranks. By default srun where Slurm has a PMIx plugin, and otherwise mpirun.
# launcher=(srun --mpi=pmix_v4 --cpu-bind=cores)
# launcher=(mpirun --bind-to none -x OMP_NUM_THREADS)
