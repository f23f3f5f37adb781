{.name = "MPI",
 .frames = {{"libmpi*", "*MPI_All* *MPI_Barrier *MPI_Bcast *MPI_Reduce* *MPI_Gather* *MPI_Scatter* *MPI_Wait* *MPI_Recv "
                        "*MPI_Sendrecv", kInCollective},
            {"*.py", "*", kInCollective,
             "*.[Aa]llreduce(* *.[Aa]llgather*(* *.[Aa]lltoall*(* *.[Bb]cast(* *.[Bb]arrier(* *.Reduce(* *.Gather*(* "
             "*.Scatter*(* *.Sendrecv(* *.Recv(* *.Waitall(*"}},
 .ranges = {{"MPI_All* MPI_Barrier MPI_Bcast MPI_Reduce* MPI_Gather* MPI_Scatter* MPI_Wait* MPI_Recv MPI_Sendrecv",
             kInCollective}}},
