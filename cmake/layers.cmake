# The layers of src/, lowest first. A folder may use its own layer and those before it.
set(ISOBAR_LAYERS base model decisions system services fronts)
set(ISOBAR_LAYER_base base)
set(ISOBAR_LAYER_model access forecast network profile)
set(ISOBAR_LAYER_decisions broadcast directory gossip jobs leases mapper placement tuning)
set(ISOBAR_LAYER_system execution formats os probes sensors store transfer transport wire)
set(ISOBAR_LAYER_services agent client deploy isobar library runtime)
set(ISOBAR_LAYER_fronts cli lab pages portal sim)

# These layers do no I/O, read no clock and own no thread.
set(ISOBAR_PURE_LAYERS base model decisions)
