// A T gate is teleported onto |+> on q[0], and the result is measured in the X basis.
OPENQASM 2.0;
include "qelib1.inc";
qreg q[2];
creg ancilla[1];
creg result[1];

h q;
rz(pi/4) q[1];
cx q[0], q[1];
measure q[1] -> ancilla[0];
if (ancilla == 1) s q[0];
h q[0];
measure q[0] -> result[0];
