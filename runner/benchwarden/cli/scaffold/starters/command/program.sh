# Stands in for your program: bash program.sh SIZE SEED
awk -v size="$1" -v seed="$2" 'BEGIN { srand(seed); print "error"; print size * rand() }'
