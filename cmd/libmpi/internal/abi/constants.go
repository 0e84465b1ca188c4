// Code generated from the table of MPI. DO NOT EDIT.

package abi

// The constants of MPI.
const (
	CommNull                     Handle = 0x4000000
	CommWorld                    Handle = 0x44000000
	CommSelf                     Handle = 0x44000001
	OpNull                       Handle = 0x18000000
	OpMax                        Handle = 0x58000001
	OpMin                        Handle = 0x58000002
	OpSum                        Handle = 0x58000003
	OpProd                       Handle = 0x58000004
	OpLand                       Handle = 0x58000005
	OpBand                       Handle = 0x58000006
	OpLor                        Handle = 0x58000007
	OpBor                        Handle = 0x58000008
	OpLxor                       Handle = 0x58000009
	OpBxor                       Handle = 0x5800000a
	OpMinloc                     Handle = 0x5800000b
	OpMaxloc                     Handle = 0x5800000c
	OpReplace                    Handle = 0x5800000d
	OpNoOp                       Handle = 0x5800000e
	OpEqual                      Handle = 0x5800000f
	GroupNull                    Handle = 0x8000000
	GroupEmpty                   Handle = 0x48000000
	DatatypeNull                 Handle = 0xc000000
	DatatypeChar                 Handle = 0x4c000101
	DatatypeUnsignedChar         Handle = 0x4c000102
	DatatypeShort                Handle = 0x4c000203
	DatatypeUnsignedShort        Handle = 0x4c000204
	DatatypeInt                  Handle = 0x4c000405
	DatatypeUnsigned             Handle = 0x4c000406
	DatatypeLong                 Handle = 0x4c000807
	DatatypeUnsignedLong         Handle = 0x4c000808
	DatatypeLongLongInt          Handle = 0x4c000809
	DatatypeFloat                Handle = 0x4c00040a
	DatatypeDouble               Handle = 0x4c00080b
	DatatypeLongDouble           Handle = 0x4c00100c
	DatatypeByte                 Handle = 0x4c00010d
	DatatypeWchar                Handle = 0x4c00040e
	DatatypePacked               Handle = 0x4c00010f
	DatatypeLb                   Handle = 0x4c000010
	DatatypeUb                   Handle = 0x4c000011
	DatatypeFloatInt             Handle = 0x8c000000
	DatatypeDoubleInt            Handle = 0x8c000001
	DatatypeLongInt              Handle = 0x8c000002
	DatatypeShortInt             Handle = 0x8c000003
	Datatype2int                 Handle = 0x4c000816
	DatatypeLongDoubleInt        Handle = 0x8c000004
	DatatypeSignedChar           Handle = 0x4c000118
	DatatypeUnsignedLongLong     Handle = 0x4c000819
	DatatypeLongLong             Handle = 0x4c000809
	DatatypeCharacter            Handle = 0x4c00011a
	DatatypeInteger              Handle = 0x4c00041b
	DatatypeReal                 Handle = 0x4c00041c
	DatatypeLogical              Handle = 0x4c00041d
	DatatypeComplex              Handle = 0x4c00081e
	DatatypeDoublePrecision      Handle = 0x4c00081f
	Datatype2integer             Handle = 0x4c000820
	Datatype2real                Handle = 0x4c000821
	DatatypeDoubleComplex        Handle = 0x4c001022
	Datatype2doublePrecision     Handle = 0x4c001023
	DatatypeReal2                Handle = 0x4c000226
	DatatypeReal4                Handle = 0x4c000427
	DatatypeComplex8             Handle = 0x4c000828
	DatatypeReal8                Handle = 0x4c000829
	DatatypeComplex16            Handle = 0x4c00102a
	DatatypeReal16               Handle = 0x4c00102b
	DatatypeComplex32            Handle = 0x4c00202c
	DatatypeInteger1             Handle = 0x4c00012d
	DatatypeComplex4             Handle = 0x4c00042e
	DatatypeInteger2             Handle = 0x4c00022f
	DatatypeInteger4             Handle = 0x4c000430
	DatatypeInteger8             Handle = 0x4c000831
	DatatypeInteger16            Handle = 0x4c001032
	DatatypeCxxBool              Handle = 0x4c000133
	DatatypeCxxFloatComplex      Handle = 0x4c000834
	DatatypeCxxDoubleComplex     Handle = 0x4c001035
	DatatypeCxxLongDoubleComplex Handle = 0x4c002036
	DatatypeInt8T                Handle = 0x4c000137
	DatatypeInt16T               Handle = 0x4c000238
	DatatypeInt32T               Handle = 0x4c000439
	DatatypeInt64T               Handle = 0x4c00083a
	DatatypeUint8T               Handle = 0x4c00013b
	DatatypeUint16T              Handle = 0x4c00023c
	DatatypeUint32T              Handle = 0x4c00043d
	DatatypeUint64T              Handle = 0x4c00083e
	DatatypeCBool                Handle = 0x4c00013f
	DatatypeCFloatComplex        Handle = 0x4c000840
	DatatypeCComplex             Handle = 0x4c000840
	DatatypeCDoubleComplex       Handle = 0x4c001041
	DatatypeCLongDoubleComplex   Handle = 0x4c002042
	DatatypeAint                 Handle = 0x4c000843
	DatatypeOffset               Handle = 0x4c000844
	DatatypeCount                Handle = 0x4c000845
	DatatypeCFloat16             Handle = 0x4c000246
	DatatypeLogical1             Handle = 0x4c000147
	DatatypeLogical2             Handle = 0x4c000248
	DatatypeLogical4             Handle = 0x4c000449
	DatatypeLogical8             Handle = 0x4c00084a
	DatatypeLogical16            Handle = 0x4c00104b
	DatatypeBfloat16             Handle = 0x4c00024c
	RequestNull                  Handle = 0x2c000000
	ErrhandlerNull               Handle = 0x14000000
	ErrhandlerErrorsAreFatal     Handle = 0x54000000
	ErrhandlerErrorsReturn       Handle = 0x54000001
	ErrhandlerErrorsAbort        Handle = 0x54000003
	MessageNull                  Handle = 0x2c000000
	MessageNoProc                Handle = 0x6c000000
	WinNull                      Handle = 0x20000000
	SessionNull                  Handle = 0x38000000
	FileNull                     Handle = 0x0
	InfoNull                     Handle = 0x1c000000
	InfoEnv                      Handle = 0x5c000001
	KeyvalInvalid                       = 0x24000000
	TagUb                               = 0x64400001
	Host                                = 0x64400003
	Io                                  = 0x64400005
	WtimeIsGlobal                       = 0x64400007
	UniverseSize                        = 0x64400009
	Lastusedcode                        = 0x6440000b
	Appnum                              = 0x6440000d
	WinBase                             = 0x66000001
	WinSize                             = 0x66000003
	WinDispUnit                         = 0x66000005
	WinCreateFlavor                     = 0x66000007
	WinModel                            = 0x66000009
	FStatusSize                         = 5
	FSource                             = 2
	FTag                                = 3
	FError                              = 4
	MaxProcessorName                    = 128
	MaxLibraryVersionString             = 8192
	MaxErrorString                      = 512
	MaxPortName                         = 256
	MaxObjectName                       = 128
	MaxStringtagLen                     = 256
	MaxPsetNameLen                      = 256
	MaxInfoKey                          = 255
	MaxInfoVal                          = 1024
	MaxDatarepString                    = 128
	DisplacementCurrent                 = -54278278
	BsendOverhead                       = 96
	Undefined                           = -32766
	ModeNocheck                         = 1024
	ModeNostore                         = 2048
	ModeNoput                           = 4096
	ModeNoprecede                       = 8192
	ModeNosucceed                       = 16384
	ModeRdonly                          = 2
	ModeRdwr                            = 8
	ModeWronly                          = 4
	ModeCreate                          = 1
	ModeExcl                            = 64
	ModeDeleteOnClose                   = 16
	ModeUniqueOpen                      = 32
	ModeAppend                          = 128
	ModeSequential                      = 256
	SeekSet                             = 600
	SeekCur                             = 602
	SeekEnd                             = 604
	GpuSupportCuda                      = 0
	GpuSupportZe                        = 1
	GpuSupportHip                       = 2
	AsyncNoprogress                     = 0
	AsyncDone                           = 1
	ProcNull                            = -1
	AnySource                           = -2
	Root                                = -3
	AnyTag                              = -1
	Ident                               = 0
	Congruent                           = 1
	Similar                             = 2
	Unequal                             = 3
	TypeclassReal                       = 1
	TypeclassInteger                    = 2
	TypeclassComplex                    = 3
	LockExclusive                       = 234
	LockShared                          = 235
	OrderC                              = 56
	OrderFortran                        = 57
	DistributeBlock                     = 121
	DistributeCyclic                    = 122
	DistributeNone                      = 123
	DistributeDfltDarg                  = -49767
	CommTypeShared                      = 1
	CommTypeHwGuided                    = 2
	CommTypeHwUnguided                  = 3
	CommTypeResourceGuided              = 4
	CommTypeNeighborhood                = 5
	ThreadSingle                        = 0
	ThreadFunneled                      = 1
	ThreadSerialized                    = 2
	ThreadMultiple                      = 3
	Success                             = 0
	ErrBuffer                           = 1
	ErrCount                            = 2
	ErrType                             = 3
	ErrTag                              = 4
	ErrComm                             = 5
	ErrRank                             = 6
	ErrRoot                             = 7
	ErrTruncate                         = 14
	ErrGroup                            = 8
	ErrOp                               = 9
	ErrRequest                          = 19
	ErrTopology                         = 10
	ErrDims                             = 11
	ErrArg                              = 12
	ErrOther                            = 15
	ErrUnknown                          = 13
	ErrIntern                           = 16
	ErrInStatus                         = 17
	ErrPending                          = 18
	ErrAccess                           = 20
	ErrAmode                            = 21
	ErrBadFile                          = 22
	ErrConversion                       = 23
	ErrDupDatarep                       = 24
	ErrFileExists                       = 25
	ErrFileInUse                        = 26
	ErrFile                             = 27
	ErrIo                               = 32
	ErrNoSpace                          = 36
	ErrNoSuchFile                       = 37
	ErrReadOnly                         = 40
	ErrUnsupportedDatarep               = 43
	ErrInfo                             = 28
	ErrInfoKey                          = 29
	ErrInfoValue                        = 30
	ErrInfoNokey                        = 31
	ErrName                             = 33
	ErrNoMem                            = 34
	ErrNotSame                          = 35
	ErrPort                             = 38
	ErrQuota                            = 39
	ErrService                          = 41
	ErrSpawn                            = 42
	ErrUnsupportedOperation             = 44
	ErrWin                              = 45
	ErrBase                             = 46
	ErrLocktype                         = 47
	ErrKeyval                           = 48
	ErrRmaConflict                      = 49
	ErrRmaSync                          = 50
	ErrSize                             = 51
	ErrDisp                             = 52
	ErrAssert                           = 53
	ErrRmaRange                         = 55
	ErrRmaAttach                        = 56
	ErrRmaShared                        = 57
	ErrRmaFlavor                        = 58
	TErrMemory                          = 59
	TErrNotInitialized                  = 60
	TErrCannotInit                      = 61
	TErrInvalidIndex                    = 62
	TErrInvalidItem                     = 63
	TErrInvalidHandle                   = 64
	TErrOutOfHandles                    = 65
	TErrOutOfSessions                   = 66
	TErrInvalidSession                  = 67
	TErrCvarSetNotNow                   = 68
	TErrCvarSetNever                    = 69
	TErrPvarNoStartstop                 = 70
	TErrPvarNoWrite                     = 71
	TErrPvarNoAtomic                    = 72
	TErrInvalidName                     = 73
	TErrInvalid                         = 74
	ErrSession                          = 75
	ErrProcAborted                      = 76
	ErrValueTooLarge                    = 77
	TErrNotSupported                    = 78
	TErrNotAccessible                   = 79
	ErrErrhandler                       = 80
	ErrAbi                              = 81
	ErrLastcode                         = 0x3fffffff
	ErrProcFailed                       = 101
	ErrProcFailedPending                = 102
	ErrRevoked                          = 103
	ErrEagain                           = 104
	ErrNoreq                            = 105
	ErrStream                           = 106
	ErrTimeout                          = 107
	WinFlavorCreate                     = 1
	WinFlavorAllocate                   = 2
	WinFlavorDynamic                    = 3
	WinFlavorShared                     = 4
	WinSeparate                         = 1
	WinUnified                          = 2
	Graph                               = 1
	Cart                                = 2
	DistGraph                           = 3
	CombinerNamed                       = 1
	CombinerDup                         = 2
	CombinerContiguous                  = 3
	CombinerVector                      = 4
	CombinerHvectorInteger              = 5
	CombinerHvector                     = 6
	CombinerIndexed                     = 7
	CombinerHindexedInteger             = 8
	CombinerHindexed                    = 9
	CombinerIndexedBlock                = 10
	CombinerStructInteger               = 11
	CombinerStruct                      = 12
	CombinerSubarray                    = 13
	CombinerDarray                      = 14
	CombinerF90Real                     = 15
	CombinerF90Complex                  = 16
	CombinerF90Integer                  = 17
	CombinerResized                     = 18
	CombinerHindexedBlock               = 19
	CombinerValueIndex                  = 20
)

// Names has those of the predefined datatypes, operations and error classes.
var Names = map[Handle]string{
	OpNull:                       "MPI_OP_NULL",
	OpMax:                        "MPI_MAX",
	OpMin:                        "MPI_MIN",
	OpSum:                        "MPI_SUM",
	OpProd:                       "MPI_PROD",
	OpLand:                       "MPI_LAND",
	OpBand:                       "MPI_BAND",
	OpLor:                        "MPI_LOR",
	OpBor:                        "MPI_BOR",
	OpLxor:                       "MPI_LXOR",
	OpBxor:                       "MPI_BXOR",
	OpMinloc:                     "MPI_MINLOC",
	OpMaxloc:                     "MPI_MAXLOC",
	OpReplace:                    "MPI_REPLACE",
	OpNoOp:                       "MPI_NO_OP",
	OpEqual:                      "MPIX_EQUAL",
	DatatypeNull:                 "MPI_DATATYPE_NULL",
	DatatypeChar:                 "MPI_CHAR",
	DatatypeUnsignedChar:         "MPI_UNSIGNED_CHAR",
	DatatypeShort:                "MPI_SHORT",
	DatatypeUnsignedShort:        "MPI_UNSIGNED_SHORT",
	DatatypeInt:                  "MPI_INT",
	DatatypeUnsigned:             "MPI_UNSIGNED",
	DatatypeLong:                 "MPI_LONG",
	DatatypeUnsignedLong:         "MPI_UNSIGNED_LONG",
	DatatypeLongLongInt:          "MPI_LONG_LONG_INT",
	DatatypeFloat:                "MPI_FLOAT",
	DatatypeDouble:               "MPI_DOUBLE",
	DatatypeLongDouble:           "MPI_LONG_DOUBLE",
	DatatypeByte:                 "MPI_BYTE",
	DatatypeWchar:                "MPI_WCHAR",
	DatatypePacked:               "MPI_PACKED",
	DatatypeLb:                   "MPI_LB",
	DatatypeUb:                   "MPI_UB",
	DatatypeFloatInt:             "MPI_FLOAT_INT",
	DatatypeDoubleInt:            "MPI_DOUBLE_INT",
	DatatypeLongInt:              "MPI_LONG_INT",
	DatatypeShortInt:             "MPI_SHORT_INT",
	Datatype2int:                 "MPI_2INT",
	DatatypeLongDoubleInt:        "MPI_LONG_DOUBLE_INT",
	DatatypeSignedChar:           "MPI_SIGNED_CHAR",
	DatatypeUnsignedLongLong:     "MPI_UNSIGNED_LONG_LONG",
	DatatypeCharacter:            "MPI_CHARACTER",
	DatatypeInteger:              "MPI_INTEGER",
	DatatypeReal:                 "MPI_REAL",
	DatatypeLogical:              "MPI_LOGICAL",
	DatatypeComplex:              "MPI_COMPLEX",
	DatatypeDoublePrecision:      "MPI_DOUBLE_PRECISION",
	Datatype2integer:             "MPI_2INTEGER",
	Datatype2real:                "MPI_2REAL",
	DatatypeDoubleComplex:        "MPI_DOUBLE_COMPLEX",
	Datatype2doublePrecision:     "MPI_2DOUBLE_PRECISION",
	DatatypeReal2:                "MPI_REAL2",
	DatatypeReal4:                "MPI_REAL4",
	DatatypeComplex8:             "MPI_COMPLEX8",
	DatatypeReal8:                "MPI_REAL8",
	DatatypeComplex16:            "MPI_COMPLEX16",
	DatatypeReal16:               "MPI_REAL16",
	DatatypeComplex32:            "MPI_COMPLEX32",
	DatatypeInteger1:             "MPI_INTEGER1",
	DatatypeComplex4:             "MPI_COMPLEX4",
	DatatypeInteger2:             "MPI_INTEGER2",
	DatatypeInteger4:             "MPI_INTEGER4",
	DatatypeInteger8:             "MPI_INTEGER8",
	DatatypeInteger16:            "MPI_INTEGER16",
	DatatypeCxxBool:              "MPI_CXX_BOOL",
	DatatypeCxxFloatComplex:      "MPI_CXX_FLOAT_COMPLEX",
	DatatypeCxxDoubleComplex:     "MPI_CXX_DOUBLE_COMPLEX",
	DatatypeCxxLongDoubleComplex: "MPI_CXX_LONG_DOUBLE_COMPLEX",
	DatatypeInt8T:                "MPI_INT8_T",
	DatatypeInt16T:               "MPI_INT16_T",
	DatatypeInt32T:               "MPI_INT32_T",
	DatatypeInt64T:               "MPI_INT64_T",
	DatatypeUint8T:               "MPI_UINT8_T",
	DatatypeUint16T:              "MPI_UINT16_T",
	DatatypeUint32T:              "MPI_UINT32_T",
	DatatypeUint64T:              "MPI_UINT64_T",
	DatatypeCBool:                "MPI_C_BOOL",
	DatatypeCFloatComplex:        "MPI_C_FLOAT_COMPLEX",
	DatatypeCDoubleComplex:       "MPI_C_DOUBLE_COMPLEX",
	DatatypeCLongDoubleComplex:   "MPI_C_LONG_DOUBLE_COMPLEX",
	DatatypeAint:                 "MPI_AINT",
	DatatypeOffset:               "MPI_OFFSET",
	DatatypeCount:                "MPI_COUNT",
	DatatypeCFloat16:             "MPIX_C_FLOAT16",
	DatatypeLogical1:             "MPI_LOGICAL1",
	DatatypeLogical2:             "MPI_LOGICAL2",
	DatatypeLogical4:             "MPI_LOGICAL4",
	DatatypeLogical8:             "MPI_LOGICAL8",
	DatatypeLogical16:            "MPI_LOGICAL16",
	DatatypeBfloat16:             "MPIX_BFLOAT16",
	Success:                      "MPI_SUCCESS",
	ErrBuffer:                    "MPI_ERR_BUFFER",
	ErrCount:                     "MPI_ERR_COUNT",
	ErrType:                      "MPI_ERR_TYPE",
	ErrTag:                       "MPI_ERR_TAG",
	ErrComm:                      "MPI_ERR_COMM",
	ErrRank:                      "MPI_ERR_RANK",
	ErrRoot:                      "MPI_ERR_ROOT",
	ErrTruncate:                  "MPI_ERR_TRUNCATE",
	ErrGroup:                     "MPI_ERR_GROUP",
	ErrOp:                        "MPI_ERR_OP",
	ErrRequest:                   "MPI_ERR_REQUEST",
	ErrTopology:                  "MPI_ERR_TOPOLOGY",
	ErrDims:                      "MPI_ERR_DIMS",
	ErrArg:                       "MPI_ERR_ARG",
	ErrOther:                     "MPI_ERR_OTHER",
	ErrUnknown:                   "MPI_ERR_UNKNOWN",
	ErrIntern:                    "MPI_ERR_INTERN",
	ErrInStatus:                  "MPI_ERR_IN_STATUS",
	ErrPending:                   "MPI_ERR_PENDING",
	ErrAccess:                    "MPI_ERR_ACCESS",
	ErrAmode:                     "MPI_ERR_AMODE",
	ErrBadFile:                   "MPI_ERR_BAD_FILE",
	ErrConversion:                "MPI_ERR_CONVERSION",
	ErrDupDatarep:                "MPI_ERR_DUP_DATAREP",
	ErrFileExists:                "MPI_ERR_FILE_EXISTS",
	ErrFileInUse:                 "MPI_ERR_FILE_IN_USE",
	ErrFile:                      "MPI_ERR_FILE",
	ErrIo:                        "MPI_ERR_IO",
	ErrNoSpace:                   "MPI_ERR_NO_SPACE",
	ErrNoSuchFile:                "MPI_ERR_NO_SUCH_FILE",
	ErrReadOnly:                  "MPI_ERR_READ_ONLY",
	ErrUnsupportedDatarep:        "MPI_ERR_UNSUPPORTED_DATAREP",
	ErrInfo:                      "MPI_ERR_INFO",
	ErrInfoKey:                   "MPI_ERR_INFO_KEY",
	ErrInfoValue:                 "MPI_ERR_INFO_VALUE",
	ErrInfoNokey:                 "MPI_ERR_INFO_NOKEY",
	ErrName:                      "MPI_ERR_NAME",
	ErrNoMem:                     "MPI_ERR_NO_MEM",
	ErrNotSame:                   "MPI_ERR_NOT_SAME",
	ErrPort:                      "MPI_ERR_PORT",
	ErrQuota:                     "MPI_ERR_QUOTA",
	ErrService:                   "MPI_ERR_SERVICE",
	ErrSpawn:                     "MPI_ERR_SPAWN",
	ErrUnsupportedOperation:      "MPI_ERR_UNSUPPORTED_OPERATION",
	ErrWin:                       "MPI_ERR_WIN",
	ErrBase:                      "MPI_ERR_BASE",
	ErrLocktype:                  "MPI_ERR_LOCKTYPE",
	ErrKeyval:                    "MPI_ERR_KEYVAL",
	ErrRmaConflict:               "MPI_ERR_RMA_CONFLICT",
	ErrRmaSync:                   "MPI_ERR_RMA_SYNC",
	ErrSize:                      "MPI_ERR_SIZE",
	ErrDisp:                      "MPI_ERR_DISP",
	ErrAssert:                    "MPI_ERR_ASSERT",
	ErrRmaRange:                  "MPI_ERR_RMA_RANGE",
	ErrRmaAttach:                 "MPI_ERR_RMA_ATTACH",
	ErrRmaShared:                 "MPI_ERR_RMA_SHARED",
	ErrRmaFlavor:                 "MPI_ERR_RMA_FLAVOR",
	TErrMemory:                   "MPI_T_ERR_MEMORY",
	TErrNotInitialized:           "MPI_T_ERR_NOT_INITIALIZED",
	TErrCannotInit:               "MPI_T_ERR_CANNOT_INIT",
	TErrInvalidIndex:             "MPI_T_ERR_INVALID_INDEX",
	TErrInvalidItem:              "MPI_T_ERR_INVALID_ITEM",
	TErrInvalidHandle:            "MPI_T_ERR_INVALID_HANDLE",
	TErrOutOfHandles:             "MPI_T_ERR_OUT_OF_HANDLES",
	TErrOutOfSessions:            "MPI_T_ERR_OUT_OF_SESSIONS",
	TErrInvalidSession:           "MPI_T_ERR_INVALID_SESSION",
	TErrCvarSetNotNow:            "MPI_T_ERR_CVAR_SET_NOT_NOW",
	TErrCvarSetNever:             "MPI_T_ERR_CVAR_SET_NEVER",
	TErrPvarNoStartstop:          "MPI_T_ERR_PVAR_NO_STARTSTOP",
	TErrPvarNoWrite:              "MPI_T_ERR_PVAR_NO_WRITE",
	TErrPvarNoAtomic:             "MPI_T_ERR_PVAR_NO_ATOMIC",
	TErrInvalidName:              "MPI_T_ERR_INVALID_NAME",
	TErrInvalid:                  "MPI_T_ERR_INVALID",
	ErrSession:                   "MPI_ERR_SESSION",
	ErrProcAborted:               "MPI_ERR_PROC_ABORTED",
	ErrValueTooLarge:             "MPI_ERR_VALUE_TOO_LARGE",
	TErrNotSupported:             "MPI_T_ERR_NOT_SUPPORTED",
	TErrNotAccessible:            "MPI_T_ERR_NOT_ACCESSIBLE",
	ErrErrhandler:                "MPI_ERR_ERRHANDLER",
	ErrAbi:                       "MPI_ERR_ABI",
	ErrLastcode:                  "MPI_ERR_LASTCODE",
	ErrProcFailed:                "MPIX_ERR_PROC_FAILED",
	ErrProcFailedPending:         "MPIX_ERR_PROC_FAILED_PENDING",
	ErrRevoked:                   "MPIX_ERR_REVOKED",
	ErrEagain:                    "MPIX_ERR_EAGAIN",
	ErrNoreq:                     "MPIX_ERR_NOREQ",
	ErrStream:                    "MPIX_ERR_STREAM",
	ErrTimeout:                   "MPIX_ERR_TIMEOUT",
}
