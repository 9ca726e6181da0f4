/* Reduces several arrays into one with a predefined MPI operation, always in the same order. */

#ifdef __CUDACC__
#include <cuda_fp16.h>
typedef __half half_t;

/* Never fused with an addition, so that a complex product rounds as it does on the host. */
DEVICE float times(float a, float b)
{
    return __fmul_rn(a, b);
}

DEVICE double times(double a, double b)
{
    return __dmul_rn(a, b);
}
#else
typedef _Float16 half_t;

template <typename T> DEVICE T times(T a, T b)
{
    return a * b;
}
#endif

template <typename T> struct integer {
    typedef T element_t;

    template <cuda_op_t Op> DEVICE T apply(T a, T b)
    {
        switch (Op) {
        case CUDA_OP_MAX:
            return b > a ? b : a;
        case CUDA_OP_MIN:
            return b < a ? b : a;
        case CUDA_OP_SUM:
            return (T) ((uint64_t) a + (uint64_t) b);
        case CUDA_OP_PROD:
            return (T) ((uint64_t) a * (uint64_t) b);
        case CUDA_OP_LAND:
            return a && b;
        case CUDA_OP_LOR:
            return a || b;
        case CUDA_OP_LXOR:
            return !a != !b;
        case CUDA_OP_BAND:
            return a & b;
        case CUDA_OP_BOR:
            return a | b;
        default:
            return a ^ b;
        }
    }
};

template <typename T, typename Arithmetic = T> struct real {
    typedef T element_t;

    template <cuda_op_t Op> DEVICE T apply(T left, T right)
    {
        Arithmetic a = (Arithmetic) left, b = (Arithmetic) right;
        switch (Op) {
        case CUDA_OP_MAX:
            return b > a ? right : left;
        case CUDA_OP_MIN:
            return b < a ? right : left;
        case CUDA_OP_SUM:
            return (T) (a + b);
        default:
            return (T) (a * b);
        }
    }
};

template <typename T> struct complex {
    struct element_t {
        T re, im;
    };

    template <cuda_op_t Op> DEVICE element_t apply(element_t a, element_t b)
    {
        if (CUDA_OP_SUM == Op) {
            return {a.re + b.re, a.im + b.im};
        }
        return {times(a.re, b.re) - times(a.im, b.im), times(a.re, b.im) + times(a.im, b.re)};
    }
};

template <typename T, int Lanes, int Alignment> struct alignas(Alignment) vector_t {
    T lane[Lanes];
};

template <typename Number, cuda_op_t Op, int Lanes, int Alignment>
DEVICE void fold(const cuda_reduce_t &job, uint64_t first, uint64_t end)
{
    typedef vector_t<typename Number::element_t, Lanes, Alignment> word_t;
    for (uint64_t i = first + first_index(); i < end; i += index_step()) {
        uint32_t input = job.input_count - 1;
        word_t result = KERNEL_READ(word_t, job.inputs[input] + i * sizeof(word_t));
        while (input-- > 0) {
            const word_t next = KERNEL_READ(word_t, job.inputs[input] + i * sizeof(word_t));
            for (int lane = 0; lane < Lanes; lane++) {
                result.lane[lane] = Number::template apply<Op>(next.lane[lane], result.lane[lane]);
            }
        }
        KERNEL_WRITE(word_t, job.output + i * sizeof(word_t)) = result;
    }
}

template <typename Number, cuda_op_t Op> DEVICE void reduce_with(const cuda_reduce_t &job)
{
    typedef typename Number::element_t element_t;
    const int lanes = CUDA_WIDEST_WORD / sizeof(element_t);

    uint64_t addresses = job.output;
    for (uint32_t input = 0; input < job.input_count; input++) {
        addresses |= job.inputs[input];
    }
    uint64_t words = 0 == addresses % CUDA_WIDEST_WORD ? job.count / lanes : 0;
    fold<Number, Op, lanes, CUDA_WIDEST_WORD>(job, 0, words);
    fold<Number, Op, 1, alignof(element_t)>(job, words * lanes, job.count);
}

template <typename Number> DEVICE void reduce_field(const cuda_reduce_t &job)
{
    if (CUDA_OP_SUM == job.op) {
        return reduce_with<Number, CUDA_OP_SUM>(job);
    }
    reduce_with<Number, CUDA_OP_PROD>(job);
}

template <typename Number> DEVICE void reduce_extreme(const cuda_reduce_t &job)
{
    if (CUDA_OP_MAX == job.op) {
        return reduce_with<Number, CUDA_OP_MAX>(job);
    }
    reduce_with<Number, CUDA_OP_MIN>(job);
}

template <typename Number> DEVICE void reduce_real(const cuda_reduce_t &job)
{
    if (CUDA_OP_MAX == job.op || CUDA_OP_MIN == job.op) {
        return reduce_extreme<Number>(job);
    }
    reduce_field<Number>(job);
}

/* Only a comparison depends on the sign. */
template <typename Signed, typename Unsigned> DEVICE void reduce_integer(const cuda_reduce_t &job)
{
    switch (job.op) {
    case CUDA_OP_MAX:
    case CUDA_OP_MIN:
        if (CUDA_NUMBER_SIGNED == job.number) {
            return reduce_extreme<integer<Signed>>(job);
        }
        return reduce_extreme<integer<Unsigned>>(job);
    case CUDA_OP_LAND:
        return reduce_with<integer<Unsigned>, CUDA_OP_LAND>(job);
    case CUDA_OP_LOR:
        return reduce_with<integer<Unsigned>, CUDA_OP_LOR>(job);
    case CUDA_OP_LXOR:
        return reduce_with<integer<Unsigned>, CUDA_OP_LXOR>(job);
    case CUDA_OP_BAND:
        return reduce_with<integer<Unsigned>, CUDA_OP_BAND>(job);
    case CUDA_OP_BOR:
        return reduce_with<integer<Unsigned>, CUDA_OP_BOR>(job);
    case CUDA_OP_BXOR:
        return reduce_with<integer<Unsigned>, CUDA_OP_BXOR>(job);
    default:
        return reduce_field<integer<Unsigned>>(job);
    }
}

KERNEL(ompi_cuda_reduce_integers, cuda_reduce_t, job)
{
    switch (job.element_size) {
    case 1:
        return reduce_integer<int8_t, uint8_t>(job);
    case 2:
        return reduce_integer<int16_t, uint16_t>(job);
    case 4:
        return reduce_integer<int32_t, uint32_t>(job);
    default:
        return reduce_integer<int64_t, uint64_t>(job);
    }
}

KERNEL(ompi_cuda_reduce_floats, cuda_reduce_t, job)
{
    if (CUDA_NUMBER_COMPLEX == job.number) {
        return 8 == job.element_size ? reduce_field<complex<float>>(job)
                                     : reduce_field<complex<double>>(job);
    }
    switch (job.element_size) {
    case 2:
        return reduce_real<real<half_t, float>>(job);
    case 4:
        return reduce_real<real<float>>(job);
    default:
        return reduce_real<real<double>>(job);
    }
}
