/* Lists every hooked function once, as X(symbol, handler, since).
 *
 * A row gives the export, the answers to dlsym and the answers to cuGetProcAddress. `since` is the
 * driver version from which cuGetProcAddress gives this variant, as in cudaTypedefs.h, and 0
 * outside the driver. Each list is expanded in the file that holds its handlers. */
#pragma once

/* clang-format off */

/* The table has all the variants of this driver version and of older ones. unhooked.txt says why
 * other functions have no row. */
#define NEWEST_KNOWN_DRIVER 13050

#define DRIVER_LAUNCH_HOOKS(X) \
    X(cuLaunchKernel,                       launch_kernel,       4000) \
    X(cuLaunchKernel_ptsz,                  launch_kernel,       7000) \
    X(cuLaunchKernelEx,                     launch_configured,   11060) \
    X(cuLaunchKernelEx_ptsz,                launch_configured,   11060) \
    X(cuLaunchCooperativeKernel,            launch_cooperative,  9000) \
    X(cuLaunchCooperativeKernel_ptsz,       launch_cooperative,  9000) \
    X(cuLaunchCooperativeKernelMultiDevice, launch_multi_device, 9000) \
    X(cuLaunch,                             launch_one_block,    2000) \
    X(cuLaunchGrid,                         launch_grid,         2000) \
    X(cuLaunchGridAsync,                    launch_grid_async,   2000) \
    X(cuGraphLaunch,                        launch_graph,        10000) \
    X(cuGraphLaunch_ptsz,                   launch_graph,        10000)

#define DRIVER_GRAPH_HOOKS(X) \
    X(cuStreamBeginCapture,               begin_capture,           10000) \
    X(cuStreamBeginCapture_ptsz,          begin_capture,           10000) \
    X(cuStreamBeginCapture_v2,            begin_capture,           10010) \
    X(cuStreamBeginCapture_v2_ptsz,       begin_capture,           10010) \
    X(cuStreamBeginCaptureToGraph,        begin_capture,           12030) \
    X(cuStreamBeginCaptureToGraph_ptsz,   begin_capture,           12030) \
    X(cuStreamBeginRecaptureToGraph,      begin_capture,           13030) \
    X(cuStreamBeginRecaptureToGraph_ptsz, begin_capture,           13030) \
    X(cuStreamEndCapture,                 end_capture,             10000) \
    X(cuStreamEndCapture_ptsz,            end_capture,             10000) \
    X(cuGraphInstantiate,                 instantiate_with_log,    10000) \
    X(cuGraphInstantiate_v2,              instantiate_with_log,    11000) \
    X(cuGraphInstantiateWithFlags,        instantiate_with_flags,  11040) \
    X(cuGraphInstantiateWithParams,       instantiate_with_params, 12000) \
    X(cuGraphInstantiateWithParams_ptsz,  instantiate_with_params, 12000) \
    X(cuGraphExecUpdate,                  update_graph,            10020) \
    X(cuGraphExecUpdate_v2,               update_graph,            12000) \
    X(cuGraphExecKernelNodeSetParams,     set_kernel_node_v1,      10010) \
    X(cuGraphExecKernelNodeSetParams_v2,  set_kernel_node,         12000) \
    X(cuGraphExecChildGraphNodeSetParams, set_child_node,          11010) \
    X(cuGraphExecNodeSetParams,           set_node,                12020) \
    X(cuGraphNodeSetEnabled,              enable_node,             11060) \
    X(cuGraphClone,                       clone_graph,             10000) \
    X(cuGraphAddChildGraphNode,           add_child_node,          10000) \
    X(cuGraphDestroy,                     destroy_graph,           10000) \
    X(cuGraphExecDestroy,                 destroy_exec,            10000)

#define DRIVER_MODULE_HOOKS(X) \
    X(cuModuleLoad,               load_module_file,    2000) \
    X(cuModuleLoadData,           load_module,         2000) \
    X(cuModuleLoadDataEx,         load_module_ex,      2010) \
    X(cuModuleLoadFatBinary,      load_module,         2000) \
    X(cuModuleUnload,             unload,              2000) \
    X(cuModuleGetFunction,        get_function,        2000) \
    X(cuModuleEnumerateFunctions, enumerate_functions, 12040) \
    X(cuLibraryLoadData,          load_library,        12000) \
    X(cuLibraryLoadFromFile,      load_library_file,   12000) \
    X(cuLibraryUnload,            unload,              12000) \
    X(cuLibraryGetKernel,         get_function,        12000) \
    X(cuLibraryEnumerateKernels,  enumerate_functions, 12040) \
    X(cuLibraryGetModule,         get_library_module,  12000) \
    X(cuKernelGetFunction,        get_kernel_function, 12000)

#define DRIVER_CONTEXT_HOOKS(X) \
    X(cuInit,                       initialise,        2000) \
    X(cuCtxCreate,                  switch_context,    2000) \
    X(cuCtxCreate_v2,               switch_context,    3020) \
    X(cuCtxCreate_v3,               switch_context,    11040) \
    X(cuCtxCreate_v4,               switch_context,    12050) \
    X(cuCtxSetCurrent,              set_context,       4000) \
    X(cuCtxPushCurrent,             set_context,       2000) \
    X(cuCtxPushCurrent_v2,          set_context,       4000) \
    X(cuCtxPopCurrent,              switch_context,    2000) \
    X(cuCtxPopCurrent_v2,           switch_context,    4000) \
    X(cuCtxDestroy,                 destroy_context,   2000) \
    X(cuCtxDestroy_v2,              destroy_context,   4000) \
    X(cuCtxDetach,                  destroy_context,   2000) \
    X(cuGreenCtxDestroy,            destroy_context,   12040) \
    X(cuDevicePrimaryCtxRelease,    release_primary,   7000) \
    X(cuDevicePrimaryCtxRelease_v2, release_primary,   11000) \
    X(cuDevicePrimaryCtxReset,      reset_primary,     7000) \
    X(cuDevicePrimaryCtxReset_v2,   reset_primary,     11000) \
    X(cuStreamDestroy,              destroy_stream,    2000) \
    X(cuStreamDestroy_v2,           destroy_stream,    4000)

#define DRIVER_LINK_HOOKS(X) \
    X(cuLinkCreate,     create_link,   5050) \
    X(cuLinkCreate_v2,  create_link,   6050) \
    X(cuLinkAddData,    link_data,     5050) \
    X(cuLinkAddData_v2, link_data,     6050) \
    X(cuLinkAddFile,    link_file,     5050) \
    X(cuLinkAddFile_v2, link_file,     6050) \
    X(cuLinkComplete,   complete_link, 5050) \
    X(cuLinkDestroy,    destroy_link,  5050)

/* These rows end with a struct operation_layout. cuda.h defines their names as macros, so each is
 * pasted before it is passed on. */
#define PER_THREAD_SINCE(since) ((since) > 7000 ? (since) : 7000)
#define WITH_PTDS(X, symbol, since, ...) \
    X(cu##symbol, operation, since, __VA_ARGS__) \
    X(cu##symbol##_ptds, operation, PER_THREAD_SINCE(since), __VA_ARGS__)
#define WITH_PTSZ(X, symbol, since, ...) \
    X(cu##symbol, operation, since, __VA_ARGS__) \
    X(cu##symbol##_ptsz, operation, PER_THREAD_SINCE(since), __VA_ARGS__)

#define MEMSET(bits) .kind = TRACE_MEMSET, .unit = (bits) / 8
#define MEMSET_HOOKS(X, bits) \
    WITH_PTDS(X, MemsetD##bits##_v2, 3020, MEMSET(bits), .size = 3) \
    WITH_PTSZ(X, MemsetD##bits##Async, 3020, MEMSET(bits), .size = 3, .stream = 4) \
    WITH_PTDS(X, MemsetD2D##bits##_v2, 3020, MEMSET(bits), .size = 4, .rows = 5) \
    WITH_PTSZ(X, MemsetD2D##bits##Async, 3020, MEMSET(bits), .size = 4, .rows = 5, .stream = 6)

#define DRIVER_MEMORY_HOOKS(X) \
    WITH_PTDS(X, MemcpyHtoD_v2, 3020, .kind = TRACE_MEMCPY_TO_DEVICE, .size = 3) \
    WITH_PTSZ(X, MemcpyHtoDAsync_v2, 3020, .kind = TRACE_MEMCPY_TO_DEVICE, .size = 3, .stream = 4) \
    WITH_PTDS(X, MemcpyDtoH_v2, 3020, .kind = TRACE_MEMCPY_TO_HOST, .size = 3) \
    WITH_PTSZ(X, MemcpyDtoHAsync_v2, 3020, .kind = TRACE_MEMCPY_TO_HOST, .size = 3, .stream = 4) \
    WITH_PTDS(X, MemcpyDtoD_v2, 3020, .kind = TRACE_MEMCPY_ON_DEVICE, .size = 3) \
    WITH_PTSZ(X, MemcpyDtoDAsync_v2, 3020, .kind = TRACE_MEMCPY_ON_DEVICE, .size = 3, .stream = 4) \
    WITH_PTDS(X, MemcpyHtoA_v2, 3020, .kind = TRACE_MEMCPY_TO_DEVICE, .size = 4) \
    WITH_PTSZ(X, MemcpyHtoAAsync_v2, 3020, .kind = TRACE_MEMCPY_TO_DEVICE, .size = 4, .stream = 5) \
    WITH_PTDS(X, MemcpyAtoH_v2, 3020, .kind = TRACE_MEMCPY_TO_HOST, .size = 4) \
    WITH_PTSZ(X, MemcpyAtoHAsync_v2, 3020, .kind = TRACE_MEMCPY_TO_HOST, .size = 4, .stream = 5) \
    WITH_PTDS(X, MemcpyDtoA_v2, 3020, .kind = TRACE_MEMCPY_ON_DEVICE, .size = 4) \
    WITH_PTDS(X, MemcpyAtoD_v2, 3020, .kind = TRACE_MEMCPY_ON_DEVICE, .size = 4) \
    WITH_PTDS(X, MemcpyAtoA_v2, 3020, .kind = TRACE_MEMCPY_ON_DEVICE, .size = 5) \
    WITH_PTDS(X, Memcpy, 4000, .kind = TRACE_MEMCPY_UNKNOWN, .size = 3) \
    WITH_PTSZ(X, MemcpyAsync, 4000, .kind = TRACE_MEMCPY_UNKNOWN, .size = 3, .stream = 4) \
    WITH_PTDS(X, MemcpyPeer, 4000, .kind = TRACE_MEMCPY_TO_PEER, .size = 5) \
    WITH_PTSZ(X, MemcpyPeerAsync, 4000, .kind = TRACE_MEMCPY_TO_PEER, .size = 5, .stream = 6) \
    WITH_PTDS(X, Memcpy2D_v2, 3020, .dimensions = 2) \
    WITH_PTSZ(X, Memcpy2DAsync_v2, 3020, .dimensions = 2, .stream = 2) \
    WITH_PTDS(X, Memcpy3D_v2, 3020, .dimensions = 3) \
    WITH_PTSZ(X, Memcpy3DAsync_v2, 3020, .dimensions = 3, .stream = 2) \
    WITH_PTDS(X, Memcpy2DUnaligned_v2, 3020, .dimensions = 2) \
    WITH_PTDS(X, Memcpy3DPeer, 4000, .kind = TRACE_MEMCPY_TO_PEER, .dimensions = 3) \
    WITH_PTSZ(X, Memcpy3DPeerAsync, 4000, .kind = TRACE_MEMCPY_TO_PEER, .dimensions = 3, .stream = 2) \
    X(cuMemcpyBatchAsync,         memcpy_batch_v1, 12080) \
    X(cuMemcpyBatchAsync_ptsz,    memcpy_batch_v1, 12080) \
    X(cuMemcpyBatchAsync_v2,      memcpy_batch,    13000) \
    X(cuMemcpyBatchAsync_v2_ptsz, memcpy_batch,    13000) \
    MEMSET_HOOKS(X, 8) MEMSET_HOOKS(X, 16) MEMSET_HOOKS(X, 32) \
    WITH_PTSZ(X, StreamSynchronize, 2000, .kind = TRACE_SYNC_STREAM, .stream = 1) \
    X(cuEventSynchronize, operation, 2000, .kind = TRACE_SYNC_EVENT, .handle = 1) \
    X(cuCtxSynchronize, operation, 2000, .kind = TRACE_SYNC_DEVICE) \
    X(cuCtxSynchronize_v2, operation, 13000, .kind = TRACE_SYNC_DEVICE, .handle = 1)

#define DRIVER_ALLOCATION_HOOKS(X) \
    X(cuMemAlloc_v2,                allocate, 3020,  .kind = TRACE_ALLOCATE_DEVICE, .size = 2) \
    X(cuMemAllocPitch_v2,           allocate, 3020,  .kind = TRACE_ALLOCATE_DEVICE, .size = 3, .rows = 4) \
    X(cuMemAllocManaged,            allocate, 6000,  .kind = TRACE_ALLOCATE_MANAGED, .size = 2) \
    X(cuMemAllocHost_v2,            allocate, 3020,  .kind = TRACE_ALLOCATE_PINNED, .size = 2) \
    X(cuMemHostAlloc,               allocate, 2020,  .kind = TRACE_ALLOCATE_PINNED, .size = 2) \
    X(cuMemAllocAsync,              allocate, 11020, .kind = TRACE_ALLOCATE_DEVICE, .size = 2, .stream = 3) \
    X(cuMemAllocAsync_ptsz,         allocate, 11020, .kind = TRACE_ALLOCATE_DEVICE, .size = 2, .stream = 3) \
    X(cuMemAllocFromPoolAsync,      allocate, 11020, .kind = TRACE_ALLOCATE_DEVICE, .size = 2, .stream = 4) \
    X(cuMemAllocFromPoolAsync_ptsz, allocate, 11020, .kind = TRACE_ALLOCATE_DEVICE, .size = 2, .stream = 4) \
    X(cuMemFree_v2,        free_memory,    3020,  .kind = TRACE_FREE_DEVICE) \
    X(cuMemFreeHost,       free_memory,    2000,  .kind = TRACE_FREE_PINNED) \
    X(cuMemFreeAsync,      free_memory,    11020, .kind = TRACE_FREE_DEVICE, .stream = 2) \
    X(cuMemFreeAsync_ptsz, free_memory,    11020, .kind = TRACE_FREE_DEVICE, .stream = 2) \
    X(cuMemCreate,         create_memory,  10020) \
    X(cuMemRelease,        release_memory, 10020)

#define DRIVER_MAPPING_HOOKS(X) \
    X(cuMemMap,                    map_memory,     10020) \
    X(cuMemUnmap,                  unmap_memory,   10020) \
    X(cuMemRetainAllocationHandle, retain_memory,  11000) \
    X(cuDevicePrimaryCtxRetain,    retain_primary, 7000)

#define DRIVER_EVENT_HOOKS(X) \
    X(cuEventRecord,               mark_stream,    2000) \
    X(cuEventRecord_ptsz,          mark_stream,    7000) \
    X(cuEventRecordWithFlags,      mark_stream,    11010) \
    X(cuEventRecordWithFlags_ptsz, mark_stream,    11010) \
    X(cuStreamWaitEvent,           wait_for_event, 3020) \
    X(cuStreamWaitEvent_ptsz,      wait_for_event, 7000) \
    X(cuEventQuery,                query_event,    2000) \
    X(cuStreamQuery,               query_stream,   2000) \
    X(cuStreamQuery_ptsz,          query_stream,   7000) \
    X(cuEventDestroy,              destroy_event,  2000) \
    X(cuEventDestroy_v2,           destroy_event,  4000)

#define RUNTIME_ALLOCATION_HOOKS(X) \
    X(cudaMalloc,                   runtime_allocate, 0) \
    X(cudaMallocPitch,              runtime_allocate, 0) \
    X(cudaMallocManaged,            runtime_allocate, 0) \
    X(cudaMallocAsync,              runtime_allocate, 0) \
    X(cudaMallocAsync_ptsz,         runtime_allocate, 0) \
    X(cudaMallocFromPoolAsync,      runtime_allocate, 0) \
    X(cudaMallocFromPoolAsync_ptsz, runtime_allocate, 0) \
    X(cudaMallocHost,               runtime_allocate, 0) \
    X(cudaHostAlloc,                runtime_allocate, 0)

/* These count nothing themselves, so --calls counts them as it counts functions with no hook. */
#define WRAPPED_HOOKS(X) DRIVER_MAPPING_HOOKS(X) DRIVER_EVENT_HOOKS(X) RUNTIME_ALLOCATION_HOOKS(X)

/* The headers that we are built with may lack these, and their structures: see copy_lists.h. */
#define DRIVER_NEW_MEMCPY_HOOKS(X) \
    WITH_PTSZ(X, MemcpyWithAttributesAsync, 13020, .kind = TRACE_MEMCPY_UNKNOWN, .size = 3, .stream = 5) \
    X(cuMemcpy3DBatchAsync,               memcpy_boxes_v1, 12080) \
    X(cuMemcpy3DBatchAsync_ptsz,          memcpy_boxes_v1, 12080) \
    X(cuMemcpy3DBatchAsync_v2,            memcpy_boxes,    13000) \
    X(cuMemcpy3DBatchAsync_v2_ptsz,       memcpy_boxes,    13000) \
    X(cuMemcpy3DWithAttributesAsync,      memcpy_box,      13020) \
    X(cuMemcpy3DWithAttributesAsync_ptsz, memcpy_box,      13020) \
    X(cuFabricCpyBatchAsync,              memcpy_fabric,   13050) \
    X(cuFabricCpyBatchAsync_ptsz,         memcpy_fabric,   13050)

#define DRIVER_PROFILER_HOOKS(X) \
    X(cuProfilerStart, start_profiler, 4000) \
    X(cuProfilerStop,  stop_profiler,  4000)

#define RUNTIME_PROFILER_HOOKS(X) \
    X(cudaProfilerStart, start_profiler, 0) \
    X(cudaProfilerStop,  stop_profiler,  0)

#define DRIVER_LOOKUP_HOOKS(X) \
    X(cuGetProcAddress,    get_address_v1, 11030) \
    X(cuGetProcAddress_v2, get_address,    12000)

#define RUNTIME_HOOKS(X) \
    X(cudaLaunchKernel,                 launch_kernel,     0) \
    X(cudaLaunchKernel_ptsz,            launch_kernel,     0) \
    X(__cudaLaunchKernel,               launch_kernel,     0) \
    X(__cudaLaunchKernel_ptsz,          launch_kernel,     0) \
    X(cudaLaunchCooperativeKernel,      launch_kernel,     0) \
    X(cudaLaunchCooperativeKernel_ptsz, launch_kernel,     0) \
    X(cudaLaunchKernelExC,              launch_configured, 0) \
    X(cudaLaunchKernelExC_ptsz,         launch_configured, 0) \
    X(cudaGraphLaunch,                  launch_graph,      0) \
    X(cudaGraphLaunch_ptsz,             launch_graph,      0) \
    X(__cudaRegisterFunction,           register_function, 0) \
    X(__cudaUnregisterFatBinary,        unregister_binary, 0) \
    X(__cudaGetKernel,                  get_kernel,        0) \
    X(cudaGetKernel,                    get_kernel,        0)

#define NVRTC_HOOKS(X) \
    X(nvrtcCreateProgram,     create_program,  0) \
    X(nvrtcAddNameExpression, add_expression,  0) \
    X(nvrtcCompileProgram,    compile_program, 0) \
    X(nvrtcDestroyProgram,    destroy_program, 0)

/* A profiler inside the program calls one of these first. */
#define CUPTI_HOOKS(X) \
    X(cuptiSubscribe,                         claim_cupti, 0) \
    X(cuptiSubscribe_v2,                      claim_cupti, 0) \
    X(cuptiActivityRegisterCallbacks,         claim_cupti, 0) \
    X(cuptiActivityRegisterCallbacks_v2,      claim_cupti, 0) \
    X(cuptiActivityRegisterTimestampCallback, claim_cupti, 0) \
    X(cuptiActivitySetAttribute,              claim_cupti, 0) \
    X(cuptiActivitySetAttribute_v2,           claim_cupti, 0) \
    X(cuptiActivityEnable,                    enable_activity, 0) \
    X(cuptiActivityEnable_v2,                 enable_activity_of, 0) \
    X(cuptiActivityEnableAndDump,             enable_activity, 0) \
    X(cuptiActivityEnableContext,             enable_activity_of, 0) \
    X(cuptiActivityDisable,                   disable_activity, 0) \
    X(cuptiActivityDisable_v2,                disable_activity_of, 0) \
    X(cuptiProfilerInitialize,                start_profiling, 0) \
    X(cuptiFinalize,                          finalize, 0)

/* nvJitLink.h calls each function by a name that holds the toolkit's version. */
#define NVJITLINK_VARIANT(X, prefix, suffix) \
    X(prefix##Create##suffix,   create_link,   0) \
    X(prefix##AddData##suffix,  link_data,     0) \
    X(prefix##AddFile##suffix,  link_file,     0) \
    X(prefix##Complete##suffix, complete_link, 0) \
    X(prefix##Destroy##suffix,  destroy_link,  0)
#define NVJITLINK_MAJOR(X, major) \
    NVJITLINK_VARIANT(X, __nvJitLink, _##major##_0) NVJITLINK_VARIANT(X, __nvJitLink, _##major##_1) \
    NVJITLINK_VARIANT(X, __nvJitLink, _##major##_2) NVJITLINK_VARIANT(X, __nvJitLink, _##major##_3) \
    NVJITLINK_VARIANT(X, __nvJitLink, _##major##_4) NVJITLINK_VARIANT(X, __nvJitLink, _##major##_5) \
    NVJITLINK_VARIANT(X, __nvJitLink, _##major##_6) NVJITLINK_VARIANT(X, __nvJitLink, _##major##_7) \
    NVJITLINK_VARIANT(X, __nvJitLink, _##major##_8) NVJITLINK_VARIANT(X, __nvJitLink, _##major##_9)
#define NVJITLINK_HOOKS(X) \
    NVJITLINK_VARIANT(X, nvJitLink, ) NVJITLINK_MAJOR(X, 12) NVJITLINK_MAJOR(X, 13)

#define ALL_HOOKS(X) \
    DRIVER_LAUNCH_HOOKS(X) DRIVER_GRAPH_HOOKS(X) DRIVER_MODULE_HOOKS(X) DRIVER_CONTEXT_HOOKS(X) \
    DRIVER_LINK_HOOKS(X) DRIVER_MEMORY_HOOKS(X) DRIVER_LOOKUP_HOOKS(X) RUNTIME_HOOKS(X) \
    DRIVER_NEW_MEMCPY_HOOKS(X) DRIVER_PROFILER_HOOKS(X) RUNTIME_PROFILER_HOOKS(X) \
    DRIVER_ALLOCATION_HOOKS(X) WRAPPED_HOOKS(X) NVRTC_HOOKS(X) NVJITLINK_HOOKS(X) CUPTI_HOOKS(X)

/* clang-format on */
